plugins:
  files:
    write: ["**"] # read this folder and propose changes; each change asks first
  calc:

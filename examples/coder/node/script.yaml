- { tool: run_shell, args: { command: node --test } }
- tool: edit_file
  args: { path: cart.mjs, old_text: "+ discount", new_text: "- discount" }
- { tool: run_shell, args: { command: node --test } }
- The discount was added to the total. It is now taken off, and the test passes.

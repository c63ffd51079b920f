- { tool: run_shell, args: { command: python3 -m unittest } }
- tool: edit_file
  args: { path: cart.py, old_text: "+ discount", new_text: "- discount" }
- { tool: run_shell, args: { command: python3 -m unittest } }
- The discount was added to the total. It is now taken off, and the test passes.

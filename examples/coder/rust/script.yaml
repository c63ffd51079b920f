- { tool: run_shell, args: { command: cargo test } }
- tool: edit_file
  args: { path: src/lib.rs, old_text: "+ discount", new_text: "- discount" }
- { tool: run_shell, args: { command: cargo test } }
- The discount was added to the total. It is now taken off, and the test passes.

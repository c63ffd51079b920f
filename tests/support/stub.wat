;; stub.rs fills in the three upper-case names.
(component
  (core module $module
    (memory (export "memory") 2)
    (data (i32.const 0) "$DATA")
    (func (export "describe") (result i32) i32.const $MANIFEST)
    (func (export "call") (param i32 i32 i32 i32) (result i32) i32.const $RESULT)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 65536))
  (core instance $core (instantiate $module))
  (alias core export $core "memory" (core memory $memory))
  (alias core export $core "realloc" (core func $realloc))

  (type $tool (record
    (field "name" string) (field "description" string)
    (field "input-schema" string) (field "read-only" bool)))
  (type $want (variant
    (case "read" string) (case "write" string) (case "http" string) (case "secret" string)
    (case "env" string) (case "state") (case "knowledge")))
  (type $manifest (record
    (field "version" string) (field "description" string)
    (field "tools" (list $tool)) (field "wants" (list $want))))

  (func $describe (result $manifest) (canon lift (core func $core "describe") (memory $memory)))
  (func $call (param "name" string) (param "arguments" string) (result (result string (error string)))
    (canon lift (core func $core "call") (memory $memory) (realloc $realloc)))
  (instance $tools
    (export "tool" (type $tool)) (export "want" (type $want)) (export "manifest" (type $manifest))
    (export "describe" (func $describe)) (export "call" (func $call)))
  (export "paddock:plugin/tools@0.1.0" (instance $tools)))

; Calls, among which are those that compile CUDA source and those that launch its kernels.
(call
  function: (_) @callee
  arguments: (argument_list) @arguments) @call

; What a variable or an attribute holds: source text, a kernel, a block shape or a constant.
(assignment
  left: [(identifier) (attribute)] @name
  right: (_) @value) @assignment

; `source += "..."`
(augmented_assignment
  left: [(identifier) (attribute)] @name
  right: (_) @value) @assignment

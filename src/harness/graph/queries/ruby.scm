(method name: (_) @name) @def.function
(singleton_method name: (_) @name) @def.function
(class name: (_) @name) @def.class
(module name: (_) @name) @def.class
(superclass (_) @base)
(call !receiver method: (identifier) @_m arguments: (argument_list (_) @base) (#any-of? @_m "include" "prepend"))

(method_parameters (identifier) @param)
(block_parameters (identifier) @param)
(optional_parameter name: (_) @param)
(keyword_parameter name: (_) @param)
(assignment left: [(identifier) (constant) (instance_variable)] @bind right: (_) @value)

(call receiver: (_) @receiver method: (_) @call)
(call !receiver method: (_) @call)
; A bare word is a call unless it turns out to be a variable.
(body_statement (identifier) @call)
(block_body (identifier) @call)
(then (identifier) @call)
(assignment right: (identifier) @call)
(argument_list (identifier) @call)
(binary (identifier) @call)
(if condition: (identifier) @call)
[(constant) (scope_resolution)] @ref

(call !receiver method: (identifier) @_m arguments: (argument_list . (string) @module) (#any-of? @_m "require" "require_relative"))

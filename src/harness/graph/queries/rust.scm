(function_item name: (_) @name return_type: (_)? @returns) @def.function
(function_signature_item name: (_) @name return_type: (_)? @returns) @def.function
((attribute_item (attribute . (_) @mark)) . (function_item) @def.function)
(macro_definition name: (_) @name) @def.function
(closure_expression) @def.function
(struct_item name: (_) @name) @def.class
(enum_item name: (_) @name) @def.class
(trait_item name: (_) @name) @def.interface
(type_item name: (_) @name type: (_) @aliased) @def.type
(impl_item type: (_) @owner) @def.impl
(mod_item name: (_) @name body: (_)) @def.module
(trait_item bounds: (trait_bounds (_) @base))

(parameter pattern: (identifier) @param type: (_) @type)
(closure_parameters (identifier) @param)
(field_declaration name: (_) @field type: (_) @type)
(let_declaration pattern: (identifier) @bind type: (_)? @type value: (_)? @value)
(const_item name: (_) @bind type: (_) @type)
(static_item name: (_) @bind type: (_) @type)
(for_expression pattern: (identifier) @bind value: (_) @each)
(tuple_pattern (identifier) @bind)
(tuple_struct_pattern type: (_) (identifier) @bind)

(call_expression function: (_) @call)
(struct_expression name: (_) @call)
(macro_invocation macro: (_) @call)
(token_tree (identifier) @macro_call . (token_tree . "("))
[(scoped_type_identifier) (type_identifier)] @ref
(arguments [(identifier) (scoped_identifier)] @ref)
(binary_expression (identifier) @ref)

(mod_item name: (_) @module @alias @implicit !body)
(use_declaration argument: (_) @use)

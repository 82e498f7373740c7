(function_declaration name: (_) @name result: (_)? @returns) @def.function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name result: (_)? @returns) @def.function
(method_elem name: (_) @name result: (_)? @returns) @def.function
[(func_literal) (function_type)] @def.function
(type_spec name: (_) @name) @def.type
(type_spec type: (struct_type)) @def.class
(type_spec type: (interface_type)) @def.interface
(type_alias name: (_) @name type: (_) @aliased) @def.type
(field_declaration !name type: (_) @base)
(interface_type (type_elem (_) @base))

(parameter_declaration (identifier) @param type: (_) @type)
(variadic_parameter_declaration name: (_) @param)
(field_declaration (field_identifier) @field type: (_) @type)
(var_spec (identifier) @bind)
(const_spec (identifier) @bind)
(var_spec (identifier) @bind type: (_) @type)
(var_spec . name: (_) @bind value: (expression_list . (_) @value))
(short_var_declaration left: (expression_list (identifier) @bind))
(short_var_declaration left: (expression_list . (identifier) @bind) right: (expression_list . (_) @value))
(range_clause left: (expression_list (identifier) @bind))
(range_clause left: (expression_list (_) . (identifier) @bind) right: (_) @each)
(type_switch_statement alias: (expression_list (identifier) @bind))

(call_expression function: (_) @call)
(type_conversion_expression type: (generic_type) @call)
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @call)
[(selector_expression) (qualified_type) (type_identifier)] @ref
(argument_list (identifier) @ref)
(literal_element (identifier) @ref)
(binary_expression (identifier) @ref)

(import_spec !name path: (_) @module @whole)
(import_spec name: (package_identifier) @alias path: (_) @module)
(import_spec name: (dot) @star path: (_) @module)
(import_spec name: (blank_identifier) path: (_) @module)
(package_clause "package" @module @star @implicit)

(method_declaration returns: (_) @returns name: (_) @name) @def.function
(local_function_statement type: (_) @returns name: (_) @name) @def.function
(constructor_declaration name: (_) @name) @def.function
(property_declaration type: (_) @returns name: (_) @name @property) @def.function
(lambda_expression) @def.function
(class_declaration name: (_) @name) @def.class
(struct_declaration name: (_) @name) @def.class
(record_declaration name: (_) @name) @def.class
(enum_declaration name: (_) @name) @def.class
(interface_declaration name: (_) @name) @def.interface
(base_list [(identifier) (qualified_name) (generic_name)] @base)

(parameter type: (_)? @type name: (_) @param)
(field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @field)))
(local_declaration_statement (variable_declaration type: (_) @type (variable_declarator name: (_) @bind (_)? @value)))
(foreach_statement type: (_) @type left: (identifier) @bind right: (_) @each)

(invocation_expression function: (_) @call)
(object_creation_expression type: (_) @call)
(member_access_expression) @ref
(argument (identifier) @ref)
(base_list (identifier) @ref)
(parameter type: (identifier) @ref)
(variable_declaration type: (identifier) @ref)

(using_directive [(identifier) (qualified_name)] @module .)

(method_declaration type: (_) @returns name: (_) @name) @def.function
(constructor_declaration name: (_) @name) @def.function
(lambda_expression) @def.function
(class_declaration name: (_) @name) @def.class
(enum_declaration name: (_) @name) @def.class
(record_declaration name: (_) @name) @def.class
(object_creation_expression (class_body) @def.class)
(interface_declaration name: (_) @name) @def.interface
(superclass (_) @base)
(type_list (_) @base)

(formal_parameter type: (_) @type name: (_) @param)
(lambda_expression parameters: (identifier) @param)
(inferred_parameters (identifier) @param)
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @field))
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @bind value: (_)? @value))
(enhanced_for_statement type: (_) @type name: (_) @bind value: (_) @each)
(resource type: (_) @type name: (_) @bind value: (_) @value)

(method_invocation object: (_) @receiver name: (_) @call)
(method_invocation !object name: (_) @call)
(object_creation_expression type: (_) @call)
(explicit_constructor_invocation constructor: (super) @call)
[(method_reference) (field_access) (type_identifier)] @ref

(import_declaration (scoped_identifier scope: (_) @module name: (_) @imported) . ";")
(import_declaration (_) @module (asterisk) @star)
(package_declaration [(identifier) (scoped_identifier)] @module @star @implicit)

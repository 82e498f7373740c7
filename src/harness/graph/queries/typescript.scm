(abstract_class_declaration name: (_) @name) @def.class
(enum_declaration name: (_) @name) @def.class
(interface_declaration name: (_) @name) @def.interface
(type_alias_declaration name: (_) @name value: (_) @aliased) @def.type
(internal_module name: (_) @name) @def.module
(function_signature name: (_) @name return_type: (_)? @returns) @def.function
(method_signature name: (_) @name return_type: (_)? @returns) @def.function
(abstract_method_signature name: (_) @name return_type: (_)? @returns) @def.function
(property_signature name: (_) @name type: (type_annotation (function_type return_type: (_) @returns))) @def.function
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)] @def.function)
(function_declaration return_type: (_) @returns) @def.function
(method_definition return_type: (_) @returns) @def.function
(arrow_function return_type: (_) @returns) @def.function
[(function_type) (constructor_type) (call_signature) (construct_signature)] @def.function
(type_annotation (object_type) @def.object)
(extends_clause value: (_) @base)
(extends_clause value: (_) @ref)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)

(required_parameter pattern: (identifier) @param type: (_)? @type)
(optional_parameter pattern: (identifier) @param type: (_)? @type)
(type_parameter name: (_) @param)
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_) @type)
(public_field_definition name: (_) @field type: (_)? @type value: (_)? @value)
(property_signature name: (_) @field type: (type_annotation [(type_identifier) (generic_type) (union_type) (array_type) (nested_type_identifier)] @type))
(variable_declarator name: (identifier) @bind type: (_) @type)

[(type_identifier) (nested_type_identifier)] @ref
(import_require_clause (identifier) @alias source: (_) @module)
(import_statement "type") @deferred
(export_statement "type") @deferred

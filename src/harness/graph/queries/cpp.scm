(class_specifier name: (_) @name body: (_)) @def.class
(lambda_expression) @def.function
(field_declaration type: (_) @returns declarator: (function_declarator declarator: (_) @name) default_value: (_)) @def.function
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(new_expression type: (_) @call)

; What JavaScript and TypeScript share.
(function_declaration name: (_) @name) @def.function
(generator_function_declaration name: (_) @name) @def.function
(method_definition name: (_) @name) @def.function
(method_definition ["get" "set"] @property) @def.function
[(arrow_function) (function_expression) (generator_function)] @def.function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)] @def.function)
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)] @def.function)
(assignment_expression left: (member_expression) @name right: [(arrow_function) (function_expression)] @def.function)
(class_declaration name: (_) @name) @def.class
(class name: (_)? @name) @def.class
(export_statement "default" @name value: [(arrow_function) (function_expression !name) (generator_function !name)] @def.function)
(export_statement "default" @name value: (class !name) @def.class)
[(for_in_statement kind: ["const" "let"] left: (identifier)) (catch_clause parameter: (identifier))] @def.block
(object) @def.object
(variable_declarator name: (identifier) @name value: (object) @def.object)

(arrow_function parameter: (_) @param)
(rest_pattern (identifier) @param)
(catch_clause parameter: (identifier) @param)
(variable_declarator name: (identifier) @bind value: (_)? @value)
(assignment_expression left: [(identifier) (member_expression)] @bind right: (_) @value)
(for_in_statement kind: ["const" "let"] left: (identifier) @param right: (_) @each)
(for_in_statement kind: "var" left: (identifier) @bind right: (_) @each)
(for_in_statement !kind left: (identifier) @bind right: (_) @each)
(array_pattern (identifier) @bind)
(shorthand_property_identifier_pattern) @bind
(pair_pattern value: (identifier) @bind)
(variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @bind @key) value: (_) @value)
(variable_declarator name: (object_pattern (pair_pattern key: (_) @key value: (identifier) @bind)) value: (_) @value)
(shorthand_property_identifier) @field @value
(pair key: (property_identifier) @field value: [(identifier) (member_expression) (call_expression) (new_expression) (object)] @value)
(return_statement (_) @return)
(arrow_function body: [(identifier) (call_expression) (new_expression) (member_expression) (parenthesized_expression)] @return)

(call_expression function: (_) @call)
(new_expression constructor: (_) @call)
(decorator (identifier) @call)
(member_expression) @ref
(shorthand_property_identifier) @ref
(arguments (identifier) @ref)
(array (identifier) @ref)
(pair value: (identifier) @ref)
(binary_expression (identifier) @ref)
(subscript_expression (identifier) @ref)
(return_statement (identifier) @ref)
(variable_declarator value: (identifier) @ref)

(import_statement . source: (_) @module)
(import_statement (import_clause (identifier) @alias @default) source: (_) @module)
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @module)
(import_statement (import_clause (named_imports (import_specifier name: (_) @imported alias: (_)? @alias))) source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_)? @alias)) source: (_) @module)
(export_statement (namespace_export (identifier) @alias) source: (_) @module)
(export_statement "*" @star source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @value alias: (_) @export)) !source)
(export_statement "default" @export @default declaration: (_) @value)
(export_statement "default" @export @default value: (_) @value)
(call_expression function: (identifier) @_f arguments: (arguments . (string) @module) (#eq? @_f "require")) @loaded
(call_expression function: (import) arguments: (arguments . (string) @module)) @loaded
(call_expression function: (import)) @deferred

(function_definition type: (_)? @returns declarator: [
  (function_declarator declarator: (_) @name)
  (_ (function_declarator declarator: (_) @name))
  (pointer_declarator (pointer_declarator (function_declarator declarator: (_) @name)))]) @def.function
(preproc_function_def name: (_) @name) @def.function
(struct_specifier name: (_) @name body: (_)) @def.class
(enum_specifier name: (_) @name body: (_)) @def.class
(type_definition declarator: (type_identifier) @name) @def.type

(function_definition declarator: (function_declarator parameters: (parameter_list
  (parameter_declaration type: (_) @type declarator: [(identifier) @param (_ (identifier) @param)]))))
(field_declaration type: (_) @type declarator: [(field_identifier) @field (pointer_declarator (field_identifier) @field)])
(declaration type: (_) @type declarator: [
  (identifier) @bind
  (pointer_declarator declarator: (identifier) @bind)
  (init_declarator declarator: [(identifier) @bind (pointer_declarator declarator: (identifier) @bind)] value: (_) @value)])

(call_expression function: (_) @call)
(type_identifier) @ref
(argument_list (identifier) @ref)
(initializer_list (identifier) @ref)
(initializer_pair value: (identifier) @ref)

(preproc_include path: (_) @module)

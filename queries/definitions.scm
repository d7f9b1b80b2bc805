; A function that parsed although the text around it did not, so that it lies buried in an error.
(ERROR
  [(function_definition) (template_declaration (function_definition))] @definition)

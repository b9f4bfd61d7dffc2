engine_sources += files(
  'lines.c', 'literal.c', 'parse.c', 'parsing.c', 'plain.c', 'precedence.c', 'source.c', 'syntax.c')
engine_sources += custom_target('parser',
  input: 'parser.y', output: ['parser.c', 'parser.h'],
  command: [find_program('bison', version: '>=3.6'), '-Wall', '-Werror',
    '--defines=@OUTPUT1@', '--output=@OUTPUT0@', '@INPUT@'])
engine_sources += custom_target('lexer',
  input: 'lexer.l', output: 'lexer.c',
  command: [find_program('flex'), '--outfile=@OUTPUT@', '@INPUT@'])

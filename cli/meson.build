# SPDX-License-Identifier: MIT
# These need only the public API and jansson, so that other programs can write records.
record_sources = files('json.c', 'summary-json.c', 'summary-run.c')

cli_sources = files(
  '../lib/spelling.c', # The library keeps its own copy to itself.
  'change.c',
  'child.c',
  'cli.c',
  'judging.c',
  'limit.c',
  'list.c',
  'main.c',
  'mark.c',
  'options.c',
  'output.c',
  'parser.c',
  'reset.c',
  'restore.c',
  'result-file.c',
  'run-files.c',
  'run.c',
  'set.c',
  'signals.c',
  'status-json.c',
  'status-text.c',
  'status.c',
  'summary-text.c',
)
cli_includes = include_directories('.')
# Each is a NAME_command, in the order of the help.
cli_commands = ['run', 'list', 'status', 'set', 'restore', 'reset', 'limit', 'mark']

subdir('live')
subdir('amd-smi')
subdir('hardware')

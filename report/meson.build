# SPDX-License-Identifier: MIT
record_sources += files('record-format.c', 'record-writer.c', 'spool.c')
# record_sources need these, jansson, libm and threads.
record_includes = [includes, cli_includes, include_directories('.')]

# The reader of other tools' logs, behind log.h. The top file has its log_dependencies.
log_sources = files(
  'log-cells.c',
  'log-clock.c',
  'log-gpus.c',
  'log-layout.c',
  'log-model.c',
  'log-names.c',
  'log-options.c',
  'log-row.c',
  'log-table.c',
  'log.c',
  'record-lines.c',
)

cli_sources += record_sources + log_sources
cli_sources += files(
  'compare.c',
  'comparison.c',
  'html.c',
  'laggards.c',
  'log-judge.c',
  'means.c',
  'nodes.c',
  'operands.c',
  'page.c',
  'plot.c',
  'record-header.c',
  'record-row.c',
  'record.c',
  'report.c',
  'spread.c',
  'timeline.c',
  'wording.c',
)
cli_commands += ['report', 'compare']

# The style has no quotes or backslashes, so it becomes a C string as it is.
page_style = import('fs').read('page.css').replace('\n', '\\n')
cli_sources += configure_file(
  input: 'page-style.c.in',
  output: 'page-style.c',
  configuration: { 'STYLE': page_style },
)

# bash looks for a script with the program's name, so it is made in a folder of its own.
custom_target('completion', output: 'mobj', command: [mobj, 'help', '--completion'], capture: true,
  install: true, install_dir: data_folder / 'bash-completion/completions', install_mode: 'rw-r--r--')

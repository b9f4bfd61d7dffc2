engine_sources += files('locating.c', 'writing.c', )

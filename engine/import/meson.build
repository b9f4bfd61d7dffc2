subdir('csv')
subdir('perf')

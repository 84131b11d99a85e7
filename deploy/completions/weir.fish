complete --command weir --arguments '(weir --complete (commandline --current-process --tokenize --cut-at-cursor))'

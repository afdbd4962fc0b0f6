complete --command kjit --arguments '(kjit complete -- (commandline -opc)[2..] (commandline -ct) 2>/dev/null)'

find_program(shlibdeps dpkg-shlibdeps REQUIRED) # without which CPack would silently leave out the dependencies

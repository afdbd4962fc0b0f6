# Embeds files in a library, as a table of the kind that codegen/embedded.h declares.
# Included, this defines kjit_embed(TARGET NAME ROOT FILES...); run as a script, it writes the table.

function(kjit_embed target name root)
    set(table ${PROJECT_BINARY_DIR}/${name}.c)
    add_custom_command(
        OUTPUT ${table}
        COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DROOT=${root} "-DFILES=${ARGN}" -DTABLE=${table}
                -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        COMMENT "Embedding ${name}"
        VERBATIM)
    target_sources(${target} PRIVATE ${table})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
    set(rows "")
    foreach(file IN LISTS FILES)
        file(RELATIVE_PATH name ${ROOT} ${file})
        file(READ ${file} hex HEX)
        string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
        string(APPEND rows "    {\"${name}\", \"${escaped}\"},\n")
    endforeach()
    file(WRITE ${TABLE}
         "#include \"codegen/embedded.h\"\n\nconst kj_embedded_file ${NAME}[] = {\n${rows}    {0, 0},\n};\n")
endif()

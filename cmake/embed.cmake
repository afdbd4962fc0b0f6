# Embeds templates/ in the library, as the table that codegen/embedded.h declares.
# Included, this defines kjit_embed_templates(TARGET); run as a script, it writes the table.

function(kjit_embed_templates target)
    set(root ${PROJECT_SOURCE_DIR}/templates)
    set(table ${PROJECT_BINARY_DIR}/embedded_templates.c)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${root}/*.kj ${root}/*.kjh)
    add_custom_command(
        OUTPUT ${table}
        COMMAND ${CMAKE_COMMAND} -DROOT=${root} "-DFILES=${files}" -DTABLE=${table}
                -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        COMMENT "Embedding templates"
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
         "#include \"codegen/embedded.h\"\n\nconst kj_embedded_file kj_embedded_files[] = {\n${rows}    {0, 0},\n};\n")
endif()

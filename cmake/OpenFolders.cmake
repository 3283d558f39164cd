# CPack runs this before it packs. The package's folders must not depend on the umask of the one who makes it.
execute_process(COMMAND chmod -R go=u-w ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)

assay_add_subdirectories()
assay_program(assay assay_commands)
assay_link_archives(assay)

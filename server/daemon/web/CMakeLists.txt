assay_library(assay_web PUBLIC assay_access assay_jobs PRIVATE assay_log assay_report httplib::httplib)
assay_embed(assay_web kViewsJs views.js)
assay_embed(assay_web kViewsCss views.css)

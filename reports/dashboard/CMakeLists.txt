target_sources(assay_reports PRIVATE site.cpp)

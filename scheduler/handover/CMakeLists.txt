jobctl_library(handover jobctl_imports ${ARCHIVE_ARCHIVE} ZLIB::ZLIB)
jobctl_embed(jobctl_handover notebook_driver.py notebook_driver.inc)

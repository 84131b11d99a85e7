# The Debian package: what `cmake --install` gives, below /usr, with the configuration in /etc/weir.
install(FILES conf/flink-conf.yaml DESTINATION /etc/weir COMPONENT debian EXCLUDE_FROM_ALL)
install(DIRECTORY deploy/systemd/ DESTINATION /lib/systemd/system COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Weir project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Stream processor with exactly-once checkpoints")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The JobManager, the TaskManager, the weir command and the C++ API. It reads
Apache Flink's configuration, and serves its REST routes and metrics.")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL weir debian)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA CONFIGURE_DEPENDS deploy/debian/*)
include(CPack)

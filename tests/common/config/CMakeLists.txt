weir_test(config_test USES weir_config weir_test_support)

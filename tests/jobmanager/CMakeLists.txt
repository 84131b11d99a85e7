weir_test(jobmanager_test USES weir_rest weir_ha weir_test_support)

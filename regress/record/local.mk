C_TESTS += regress/record/seal_test

regress_record_seal_test_SOURCES = regress/record/seal_test.c \
	brokerd/parent/seal.c
regress_record_seal_test_CPPFLAGS = $(brokerd_brokerd_CPPFLAGS) \
	-iquote $(srcdir)/regress/unit
regress_record_seal_test_LDFLAGS = $(WRAPPING) -Wl,--wrap=channel_send
regress_record_seal_test_LDADD = $(SHARED_LIBS) $(BSD_LIBS) $(CRYPTO_LIBS) \
	$(ATF_LIBS)

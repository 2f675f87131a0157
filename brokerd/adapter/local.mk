pkglibexec_PROGRAMS += brokerd/adapter/adapter
brokerd_adapter_adapter_SOURCES = $(ADAPTER_FILES)
brokerd_adapter_adapter_CPPFLAGS = $(LIB_CPPFLAGS) $(CRYPTO_CFLAGS) \
	$(CURL_CFLAGS) $(SECCOMP_CFLAGS) $(YAML_CFLAGS)
brokerd_adapter_adapter_LDADD = $(SHARED_LIBS) $(BSD_LIBS) $(CURL_LIBS) \
	$(EVENT_CORE_LIBS) $(OPENSSL_LIBS) $(SECCOMP_LIBS) $(YAML_LIBS)

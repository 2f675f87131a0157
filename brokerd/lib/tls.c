/* A TLS context.  The parent tries it, and the frontend uses it. */

#include <openssl/err.h>
#include <openssl/pem.h>

#include "tls.h"

static const char *
tls_use_chain(SSL_CTX *context, BIO *pem)
{
	int count = 0, taken = 1;
	X509 *certificate;

	while (taken == 1 &&
	    (certificate = PEM_read_bio_X509(pem, NULL, NULL, "")) != NULL) {
		taken = count++ == 0 ?
		    SSL_CTX_use_certificate(context, certificate) :
		    SSL_CTX_add1_chain_cert(context, certificate);
		X509_free(certificate);
	}
	if (taken != 1)
		return ("the certificate is too weak, or of an unusable kind");
	if (count == 0 ||
	    ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
		return ("the certificate is not PEM");
	return (NULL);
}

static const char *
tls_use_key(SSL_CTX *context, BIO *pem)
{
	EVP_PKEY *key;
	int fits;

	if ((key = PEM_read_bio_PrivateKey(pem, NULL, NULL, "")) == NULL)
		return ("the key is not PEM, or has a passphrase");
	fits = SSL_CTX_use_PrivateKey(context, key) == 1 &&
	    SSL_CTX_check_private_key(context) == 1;
	EVP_PKEY_free(key);
	return (fits ? NULL : "the key does not match the certificate");
}

SSL_CTX *
tls_context(struct span certificates, struct span key, const char **fault)
{
	BIO *chain_pem = BIO_new_mem_buf(certificates.p, certificates.len);
	BIO *key_pem = BIO_new_mem_buf(key.p, key.len);
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());

	if (chain_pem == NULL || key_pem == NULL || context == NULL ||
	    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1 ||
	    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") !=
		1)
		*fault = "OpenSSL cannot make a context";
	else if ((*fault = tls_use_chain(context, chain_pem)) == NULL)
		*fault = tls_use_key(context, key_pem);
	BIO_free(chain_pem);
	BIO_free(key_pem);
	ERR_clear_error();
	if (*fault != NULL) {
		SSL_CTX_free(context);
		return (NULL);
	}
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	return (context);
}

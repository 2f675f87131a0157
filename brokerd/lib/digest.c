/* SHA-256 and hexadecimal, for the audit log's writer and its readers. */

#include <endian.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "digest.h"

/* Looking up the algorithm costs more than hashing a record, so it is kept. */
static EVP_MD *algorithm;
static EVP_MD_CTX *context;

int
digest_hex(struct span data, char hex[DIGEST_HEX_SIZE])
{
	unsigned char digest[SHA256_DIGEST_LENGTH];

	if (algorithm == NULL)
		algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
	if (context == NULL)
		context = EVP_MD_CTX_new();
	if (algorithm == NULL || context == NULL ||
	    EVP_DigestInit_ex2(context, algorithm, NULL) != 1 ||
	    EVP_DigestUpdate(context, data.p, data.len) != 1 ||
	    EVP_DigestFinal_ex(context, digest, NULL) != 1)
		return (-1);
	digest_format(digest, sizeof(digest), hex);
	return (0);
}

void
digest_format(const unsigned char *bytes, size_t len, char *hex)
{
	static const char digits[] = "0123456789abcdef";
	size_t i;

	for (i = 0; i < len; i++) {
		hex[2 * i] = digits[bytes[i] >> 4];
		hex[2 * i + 1] = digits[bytes[i] & 0xf];
	}
	hex[2 * len] = '\0';
}

void
digest_format_id(uint64_t id, char hex[DIGEST_ID_SIZE])
{
	uint64_t big = htobe64(id);

	digest_format((const unsigned char *)&big, sizeof(big), hex);
}

static int
digest_digit(char c)
{
	if (c >= '0' && c <= '9')
		return (c - '0');
	if (c >= 'a' && c <= 'f')
		return (c - 'a' + 10);
	return (-1);
}

int
digest_parse(struct span hex, unsigned char *bytes, size_t len)
{
	int high, low;
	size_t i;

	if (hex.len != 2 * len)
		return (-1);
	for (i = 0; i < len; i++) {
		high = digest_digit(hex.p[2 * i]);
		low = digest_digit(hex.p[2 * i + 1]);
		if (high == -1 || low == -1)
			return (-1);
		bytes[i] = high << 4 | low;
	}
	return (0);
}

/* Stands in for libFuzzer's main: runs a target once on each named file. */

#include <err.h>
#include <stdio.h>

#include "fuzz.h"

/* The linker sends the start here, past any main of the product's. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __wrap_main(int argc, char *argv[]);

int
__wrap_main(int argc, char *argv[])
{
	static uint8_t data[1 << 20];
	FILE *file;
	size_t len;
	int i;

	for (i = 1; i < argc; i++) {
		if ((file = fopen(argv[i], "r")) == NULL)
			err(2, "%s", argv[i]);
		len = fread(data, 1, sizeof(data), file);
		if (!feof(file) || fclose(file) == EOF)
			errx(2, "%s: cannot read it whole", argv[i]);
		warnx("%s", argv[i]);
		LLVMFuzzerTestOneInput(data, len);
	}
	printf("%d inputs\n", argc - 1);
	return (0);
}
/* NOLINTEND(bugprone-reserved-identifier) */

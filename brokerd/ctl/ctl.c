/* brokerctl: the command line, and the table of commands. */

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctl.h"

/* clang-format off */
static const struct command {
	const char	*name;
	const char	*letters;	/* the options that it takes */
	const char	*operand;
	int		(*perform)(const struct ctl_options *);
} commands[] = {
	{ "run",	"fijlmorst",	"a file, or - for standard input", ctl_run },
	{ "check",	"fjo",		NULL,			ctl_check },
	{ "status",	"js",		NULL,			ctl_ask_status },
	{ "runs",	"js",		NULL,			ctl_ask_runs },
	{ "kill",	"js",		"the number of a run",	ctl_ask_kill },
	{ "reload",	"js",		NULL,			ctl_ask_reload },
	{ "tools",	"fjmos",	NULL,			ctl_ask_tools },
};

static const char usage[] =
    "usage: brokerctl run [-jr] [-f file] [-i json | -i @file] [-l limit=number]\n"
    "                 [-m file] [-o line] [-s socket] [-t name=command] file\n"
    "       brokerctl check [-j] [-f file] [-o line]\n"
    "       brokerctl tools [-j] [-f file] [-m file] [-o line] [-s socket]\n"
    "       brokerctl status | runs | reload [-j] [-s socket]\n"
    "       brokerctl kill [-j] [-s socket] run\n";
/* clang-format on */

void
ctl_append(struct ctl_words *words, const char *word)
{
	words->word = reallocarray(words->word, words->count + 1, sizeof(word));
	if (words->word == NULL)
		ctl_text_die("out of memory");
	words->word[words->count++] = word;
}

static _Noreturn void
ctl_usage(void)
{
	(void)fputs(usage, stderr);
	exit(CTL_TROUBLE);
}

static void
ctl_set(const char **option, int letter)
{
	if (*option != NULL)
		ctl_text_die("-%c may be given once", letter);
	*option = optarg;
}

/* Options may stand anywhere: the leading "-" has getopt hand us the rest. */
static void
ctl_parse(int argc, char *argv[], struct ctl_options *options,
    struct ctl_words *words, char given[128])
{
	static const struct option longs[] = { { "help", 0, NULL, 'h' },
		{ "version", 0, NULL, 'V' }, { NULL, 0, NULL, 0 } };
	int letter;

	while ((letter = getopt_long(argc, argv, "-f:hi:jl:m:o:rs:t:V", longs,
		    NULL)) != -1) {
		switch (letter) {
		case 1:
			ctl_append(words, optarg);
			continue;
		case 'f':
			ctl_set(&options->config, letter);
			break;
		case 'h':
			ctl_text_write(stdout, SPAN(usage));
			exit(CTL_OK);
		case 'i':
			ctl_set(&options->input, letter);
			break;
		case 'j':
			options->json = 1;
			break;
		case 'l':
			ctl_append(&options->limits, optarg);
			break;
		case 'm':
			ctl_set(&options->servers, letter);
			break;
		case 'o':
			ctl_append(&options->lines, optarg);
			break;
		case 'r':
			options->raw = 1;
			break;
		case 's':
			ctl_set(&options->socket, letter);
			break;
		case 't':
			ctl_append(&options->tools, optarg);
			break;
		case 'V':
			ctl_text_write(stdout,
			    SPAN("brokerctl " PACKAGE_VERSION "\n"));
			exit(CTL_OK);
		default:
			ctl_usage();
		}
		given[letter] = 1;
	}
	while (optind < argc)
		ctl_append(words, argv[optind++]);
}

static const struct command *
ctl_command(const char *name)
{
	size_t i;

	for (i = 0; i < nitems(commands); i++)
		if (strcmp(name, commands[i].name) == 0)
			return (&commands[i]);
	ctl_text_warn("no command is called \"%s\"", name);
	ctl_usage();
}

int
ctl_main(int argc, char *argv[])
{
	static struct ctl_options options;
	static struct ctl_words words;
	const struct command *command;
	char given[128] = { 0 };
	size_t wanted;
	int letter, fd;

	/* Else a socket could take the place of a closed standard stream. */
	for (fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) == -1 &&
		    open("/dev/null", O_RDONLY) == -1)
			return (CTL_TROUBLE);
	/* If it came to us ignored, no child would leave a status. */
	if (signal(SIGCHLD, SIG_DFL) == SIG_ERR)
		ctl_text_die("signal: %s", strerror(errno));

	ctl_parse(argc, argv, &options, &words, given);
	if (words.count == 0)
		ctl_usage();
	command = ctl_command(words.word[0]);
	for (letter = 'a'; letter <= 'z'; letter++)
		if (given[letter] && strchr(command->letters, letter) == NULL)
			ctl_text_die("%s does not take -%c", command->name,
			    letter);
	if (given['s'] && (given['f'] || given['m'] || given['o']))
		ctl_text_die("-f, -m and -o configure a private brokerd; "
			     "the one at -s has its own configuration");

	wanted = command->operand == NULL ? 1 : 2;
	if (words.count < wanted)
		ctl_text_die("%s needs %s", command->name, command->operand);
	if (words.count > wanted)
		ctl_text_die("%s: \"%s\" is one word too many", command->name,
		    words.word[wanted]);
	if (command->operand != NULL)
		options.operand = words.word[1];
	return (command->perform(&options));
}

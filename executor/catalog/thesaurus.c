/*
 * The thesaurus.  It is general on purpose: it names no server and no tool.
 * On a line, the phrases before a ">" stand for one another.  Those after it
 * are only suggested by them.  An underscore joins the two words of a phrase.
 * The lines are arrays, because each executor would have to relocate pointers.
 */

#include "stem.h"
#include "thesaurus.h"

#define LINE_PHRASES 32

#define WEIGHT_SYNONYM 0.65F
#define WEIGHT_SUGGESTED 0.5F

/* clang-format off */

/* Abbreviations, spellings and irregular forms. */
static const char same[][48] = {
	"pr pull_request mr merge_request", "repo repository", "db database",
	"dir directory folder subdirectory subfolder", "doc document",
	"docs documentation", "env environment", "var variable",
	"config configuration cfg conf", "msg message", "img image",
	"pic picture", "info information", "id identifier", "org organization",
	"auth authentication", "admin administrator", "app application",
	"arg argument", "param parameter", "attr attribute", "prop property",
	"col column", "cmd command", "pkg package", "lib library",
	"dep dependency", "func function fn", "js javascript", "ts typescript",
	"py python", "md markdown", "k8s kubernetes kube", "ns namespace",
	"svc service", "vm virtual_machine", "os operating_system",
	"fs filesystem file_system", "ci continuous_integration",
	"stats statistics", "num number", "qty quantity", "amt amount",
	"avg average", "min minimum", "max maximum", "std standard",
	"desc description", "ref reference", "rev revision", "src source",
	"dest destination dst", "tmp temp temporary", "txt text",
	"pwd cwd working_directory", "tz timezone time_zone", "lat latitude",
	"lon lng longitude", "addr address", "acct account",
	"txn tx transaction", "appt appointment", "cal calendar",
	"dm direct_message", "sms text_message", "email e_mail",
	"regex regexp regular_expression", "perf performance",
	"prod production", "vuln vulnerability", "cert certificate",
	"sync synchronize", "init initialize", "exec execute", "eval evaluate",
	"del delete", "calc calculate", "nav navigate", "btn button",
	"kb knowledge_base", "login log_in sign_in signin",
	"logout log_out sign_out", "sign_up signup register", "setup set_up",
	"lookup look_up", "checkout check_out", "rollback roll_back",
	"backup back_up", "dropdown drop_down", "popup pop_up",
	"screenshot screen_shot", "webpage web_page", "website web_site",
	"filename file_name", "username user_name", "webhook web_hook",
	"todo to_do", "rerun re_run", "color colour", "dialog dialogue",
	"catalog catalogue", "license licence", "analyze analyse analysis",
	"cancel cancelled", "label labelled", "child children", "person people",
	"index indices", "send sent", "write wrote written", "make made",
	"build built", "run ran", "pay paid", "buy bought", "find found",
	"choose chose chosen", "use used using", "compare comparison",
	"know known knowledge", "remove removal", "approve approval",
	"retrieve retrieval", "reserve reservation", "subscribe subscription",
	"describe description", "summary summarize", "relation relationship",
	"author authorship",
};

static const char synonyms[][68] = {
	/* What is done to anything. */
	"create make new add > post insert write initialize generate",
	"start begin launch initialize trigger > create run new",
	"open > create read get", "open navigate",
	"file submit raise report > create", "get fetch retrieve read > list",
	"show view display see print inspect look dump > get read list",
	"show view see > retrieve",
	"load obtain pull download > get read fetch", "what which > get list",
	"check > get status", "who > user author", "when > time date",
	"where > location search", "how_many > count",
	"list enumerate > all get", "browse > list navigate",
	"search find lookup locate query discover > list filter",
	"update edit modify change alter patch amend > set write",
	"set > update", "fix correct adjust revise tweak > update edit",
	"replace substitute overwrite > edit update write",
	"delete remove erase destroy drop purge discard wipe > clear clean",
	"trash archive forget > delete remove",
	"clear clean cleanup prune empty",
	"write save store persist > create put", "export > write download",
	"put place > write move add", "append insert add attach",
	"move relocate transfer", "cancel call_off",
	"rename > move update name", "copy duplicate clone > fork",
	"run execute invoke evaluate call",
	"stop halt terminate kill abort cancel end",
	"close quit exit shutdown > stop",
	"close reopen resolve > update state", "restart reboot reload refresh",
	"retry rerun repeat", "enable activate turn_on > toggle",
	"disable deactivate turn_off > toggle", "wait sleep pause delay",
	"undo revert rollback restore reset recover", "compare diff difference",
	"merge combine join", "send post publish deliver > create push",
	"upload > push attach file", "upload attach", "download > clone export",
	"choose select pick", "switch > checkout select change",
	"approve accept confirm > review", "reject decline deny dismiss refuse",
	"assign > assignee update", "share grant invite > permission add",
	"validate verify check test", "convert transform translate",
	"compress zip gzip archive", "extract unzip decompress unpack",
	"count tally > number total", "sum total plus add",
	"calculate compute math > sum", "sort order rank",
	"filter > query search", "watch monitor subscribe follow",
	"notify alert notification remind", "install > add package",
	"deploy release ship publish", "scale resize",
	"describe explain > get detail schema",
	"reply respond answer > comment",
	"link connect associate relate relation",
	"details information metadata properties attributes > get show",
	"recent latest last newest > list history",
	"popular top trending best > search sort",
	"multiple many several batch bulk", "all every whole entire full",
	"previous back prior", "next forward",
	"my me mine myself self > current authenticated", "current now today",
	"big large huge largest biggest > size", "small tiny little",
	"bigger larger smaller wider > resize size", "usage space bytes > size",
	"slow long", "sample example demo", "status state health",

	/* The shell. */
	"ls > list directory", "cat head tail > read file",
	"mkdir > create directory", "rm rmdir unlink > delete remove file",
	"mv > move rename", "cp > copy", "grep > search pattern",
	"glob wildcard > pattern search", "touch > create file",
	"stat > file information", "du > size directory",
	"cd > working_directory", "chmod > permission", "ps > process list",
	"sed > edit replace", "curl wget > fetch http url",
	"whoami > self authenticated user",
	"shell terminal bash command console",

	/* Files and data. */
	"disk drive storage filesystem > file",
	"csv tsv json yaml xml txt markdown readme pdf > file text",
	"file document", "note memo > document page", "document page article",
	"content contents body text", "path > file directory",
	"tree hierarchy structure layout recursive",
	"image picture photo > screenshot media",
	"png jpg jpeg gif svg > image", "audio sound video mp3 > media",
	"permission access rights allowed role",
	"spreadsheet sheet excel workbook xlsx", "slide presentation deck",
	"sql sqlite postgres postgresql mysql mariadb > database query",
	"row record entry item", "column field property attribute",
	"table collection dataset > database sql",
	"row column > table database sql", "database data_source > sql",
	"select insert > sql query",
	"schema structure definition > table column",
	"index view procedure > schema database",
	"bucket blob > storage object",
	"remember memorize > memory store add create knowledge",
	"recall know > memory search read knowledge", "memory knowledge",
	"fact observation note > memory", "entity node object",
	"person > entity user contact", "relation edge",
	"chart graph plot diagram",

	/* Code and its hosting. */
	"issue bug ticket defect problem", "task todo ticket > issue",
	"repository project codebase",
	"comment remark discussion feedback > review", "history log > commit",
	"commit revision changeset", "change modification > diff status",
	"uncommitted unstaged dirty untracked > status diff",
	"blame author annotate", "stash shelve", "tag label",
	"tag release version", "changelog release_notes",
	"remote origin upstream", "main master > branch",
	"ci pipeline workflow build > check status job action",
	"code source script", "function method class symbol > code",
	"package module library dependency",
	"error exception failure crash > log",
	"warning error > console message", "log > message console",
	"metric statistics measurement", "incident outage alert",
	"container pod", "server host machine instance",
	"config setting preference option", "secret credential password token",
	"vulnerability cve advisory", "docs manual guide help",

	/* The web. */
	"navigate visit go goto > url open", "load > navigate open",
	"www com https > url", "api endpoint > request http",
	"url link address uri",
	"web website site webpage internet online > browser page url",
	"browser chrome firefox > page web", "click tap press",
	"type enter input fill", "write > type",
	"textbox box field input > form element",
	"button checkbox link > click element",
	"dropdown combobox menu > select option",
	"dialog popup modal alert prompt", "confirm dismiss > dialog",
	"screenshot capture snapshot screen", "hover mouse",
	"key keyboard keystroke shortcut hotkey", "tab window",
	"viewport window screen", "size dimension resolution > resize",
	"network http traffic xhr ajax > request", "call > request",
	"scrape crawl extract > fetch content snapshot",
	"html dom > page snapshot element",
	"javascript > evaluate script console", "dark theme > color scheme",

	/* People and offices. */
	"user account member person profile",
	"colleague teammate developer employee someone > user member",
	"team group", "organization company workspace", "customer client",
	"contact address_book phone_book", "lead deal opportunity",
	"email mail > message", "message > email",
	"inbox mailbox > email received unread",
	"chat channel conversation > message", "thread conversation",
	"emoji reaction react", "event meeting appointment > calendar",
	"calendar agenda schedule > event", "book reserve schedule > create",
	"reschedule postpone > move",
	"attendee participant guest invitee invite", "date day",
	"today tomorrow yesterday > date day", "time clock hour",
	"recurring repeating periodic scheduled",
	"pay payment transaction transfer > money send",
	"money funds cash > balance amount", "invoice bill receipt",
	"price cost fee rate", "refund reimburse", "order purchase buy",
	"product item sku", "stock inventory", "rating review",
	"location place position", "coordinates latitude longitude geocode",
	"route directions", "altitude elevation height", "distance far",
	"nearby near > place search", "weather forecast temperature",
	"car vehicle", "hotel accommodation lodging",
};

/* clang-format on */

/* Reads the phrase at the start of a line, and returns what follows it. */
static const char *
thesaurus_phrase(const char *line, struct phrase *phrase)
{
	struct span text = { line, strcspn(line, " ") };
	struct word_reader reader = word_open(text, 0);
	struct word second;

	*phrase = (struct phrase){ 0 };
	word_next(&reader, &phrase->last);
	if (word_next(&reader, &second)) {
		phrase->before = phrase->last;
		phrase->last = second;
	}
	stem_word(&phrase->before);
	stem_word(&phrase->last);
	return (line + text.len + strspn(line + text.len, " "));
}

static void
thesaurus_visit_line(const char *line, float weight, thesaurus_visitor *visitor,
    void *context)
{
	struct phrase phrases[LINE_PHRASES];
	size_t count = 0, equal = LINE_PHRASES, i, j;

	while (*line != '\0' && count < LINE_PHRASES) {
		if (*line == '>') {
			equal = count;
			line += strlen("> ");
		}
		line = thesaurus_phrase(line, &phrases[count++]);
	}
	for (i = 0; i < count && i < equal; i++)
		for (j = 0; j < count; j++)
			if (j != i)
				visitor(&phrases[i], &phrases[j],
				    j < equal ? weight : WEIGHT_SUGGESTED,
				    context);
}

void
thesaurus_visit(thesaurus_visitor *visitor, void *context)
{
	size_t i;

	for (i = 0; i < nitems(same); i++)
		thesaurus_visit_line(same[i], THESAURUS_SAME, visitor, context);
	for (i = 0; i < nitems(synonyms); i++)
		thesaurus_visit_line(synonyms[i], WEIGHT_SYNONYM, visitor,
		    context);
}

package lastwords

import (
	"regexp"

	"podline/internal/analysis/messages"
)

// This file holds what programs say. The logic is elsewhere.

// runtimeForms are how runtimes and frameworks report an error. Each captures the message.
var runtimeForms = []struct {
	pattern *regexp.Regexp
	weight  weight
	reason  string // unless the message has a more particular one
	isCause bool
	goesOn  bool // on the lines below
}{
	// Go and Rust.
	{pattern: regexp.MustCompile(`^((?:panic|fatal error): .*?)(?: \[recovered.*\])?$`), weight: crash, reason: messages.Panic},
	{pattern: regexp.MustCompile(`^(thread '.* panicked at .*:)$`), weight: crash, reason: messages.Panic, goesOn: true},
	{pattern: regexp.MustCompile(`^(thread '.* panicked at .*)`), weight: crash, reason: messages.Panic},

	// Java, Node and .NET.
	{pattern: regexp.MustCompile(`^(?:Caused by:|\[cause\]:|--->) (.*?)(?: \{)?$`), weight: exception, isCause: true},
	{pattern: regexp.MustCompile(`^(?:Exception in thread "main"|Unhandled [Ee]xception[.:]) (.*)`), weight: crash},
	{pattern: regexp.MustCompile(`^Exception in thread ".*?" (.*)`), weight: exception},
	{pattern: regexp.MustCompile(`^((?:[\w$]+\.)*[A-Z][\w$]*(?:Exception|Error)(?: [\[(]\w+[\])])?(?::.*|$))`), weight: exception},
	{pattern: regexp.MustCompile(`^(Error(?: \[\w+\])?: .*)`), weight: exception},
	{pattern: regexp.MustCompile(`^Description:()$`), weight: crash, goesOn: true}, // Spring Boot's analysis of a failed start

	// Ruby.
	{pattern: regexp.MustCompile("^\\S+:\\d+:in [`'].*?': (.* \\([A-Z][\\w:]+\\))$"), weight: exception},

	// Redis, on reading its configuration.
	{pattern: regexp.MustCompile(`^(>>> '.*')$`), weight: exception, reason: messages.Config, goesOn: true},
}

var aboutLease = regexp.MustCompile(`(?i)\b(?:leases?|lock)\b`)

var pythonException = regexp.MustCompile(`^[A-Za-z_][\w.]*(?:: |$)`)

// frameStarts begin the lines of a stack trace.
var frameStarts = []string{
	"at ", "... ", `File "`, "from /", "goroutine ", "created by ", "[signal ", "runtime stack:", "--- End of", "Suppressed: ", "}",
}

// advice is what runtimes and tools print around an error.
var advice = regexp.MustCompile(`^(?:Node\.js v|exit status \d|note: run with|stack backtrace:|Usage\b|usage:|Action:|npm |` +
	`Require stack:|- /|\(Background on this error|Aborted|Traceback \(|The last packet |\*+$)`)

// levels gives the weight of each level's name, of klog's letters, of Redis's
// marks and of pino's numbers. The rest are ordinary.
var levels = map[string]weight{
	"warn": warning, "warning": warning, "wrn": warning, "w": warning, "40": warning,

	"error": failure, "err": failure, "e": failure, "fail": failure, "severe": failure, "50": failure, "#": failure,

	"fatal": exception, "ftl": exception, "f": exception, "critical": exception, "crit": exception, "emerg": exception,
	"alert": exception, "panic": exception, "60": exception,
}

// The keys of a JSON or logfmt record.
var (
	levelKeys   = []string{"level", "severity", "lvl", "levelname", "log.level", "LogLevel", "@l", "s"}
	messageKeys = []string{"msg", "message", "Message", "@m", "event"}
	errorKeys   = []string{"error", "err", "error.message", "exception", "Exception", "thrown", "stack_trace", "exc_info", "@x"}
)

// layouts are those of particular loggers. Each captures the level and the message.
var layouts = []*regexp.Regexp{
	regexp.MustCompile(`^([IWEF])\d{4} [\d:.]+ +\d+ \S+\] (.*)`),                      // klog
	regexp.MustCompile(`^\d+:[A-Z] \d\d \w{3} \d{4} [\d:.]+ ([.*#-]) (.*)`),           // Redis
	regexp.MustCompile(`^\[[\d :.-]+\]\[\d+\]\[(\w+)\]\[\w+\] (?:\[\S+:\d+\] )?(.*)`), // Envoy
	regexp.MustCompile(`^\S+(?: \S+)? +([A-Z]+) \d+ --- (?:\[.*?\] )+\S+ +: (.*)`),    // Spring Boot
}

const (
	upperLevels = `TRACE|DEBUG|INFO|INF|NOTICE|LOG|HINT|DETAIL|WARN|WARNING|WRN|ERROR|ERR|SEVERE|FATAL|FTL|CRITICAL|PANIC`
	anyLevel    = `(?i:` + upperLevels + `|note|system|emerg|alert|crit|fail)`
)

var (
	leadingTime = regexp.MustCompile(`^\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT)?\]?:?\s*`)

	// levelled finds a level after at most a process, a thread and a logger's name.
	levelled = regexp.MustCompile(`^(?:(?:\[[^\]]*\]|\d+|[\w.]+:|[\w.]+ -|[-|])\s+){0,3}?` +
		`(?:\[(` + anyLevel + `) *\]|(` + upperLevels + `)\b|(` + anyLevel + `)(?::|\t|  ))[\s:|-]*`)

	// loggerName is what stands between the level and the message.
	loggerName = regexp.MustCompile(`^(?:\d+#\d+: |(?:\[[^\]]*\] +)+|root:|__main__:)?(?:[\w.$]+ +- |\S+\.go:\d+\s+)?`)

	// failing tells a complaint from other lines that have no level.
	failing = regexp.MustCompile(`(?i)(?:^|: )(?:fatal|error|failed|cannot|can't|could not|couldn't|unable to|invalid|missing)\b|` +
		`\b(?:failed|error):|fatal error|failed to `)

	// givingUp matches an error that only says that the program ends.
	givingUp = regexp.MustCompile(`(?i)^(?:aborting|exiting|terminating|shutting down)\b[^:]*$|giving up[^:]*$|check (?:the |server )?logs|` +
		`^(?:application |server )?(?:run|startup) failed[. ]*(?:exiting\.?)?$|^worker .*(?:exited|failed to boot)|` +
		`^reason: worker failed|^failed listening on port|^still could not bind|^could not create any |HaltServer|: aborting$`)

	// cleaningUp matches what a program says on its way out, whatever the reason.
	cleaningUp = regexp.MustCompile(`(?i)shut(?:ting)? ?down|\b(?:stopping|stopped|closing|closed|exiting)\b`)
)

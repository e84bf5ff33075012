package importer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"podline/internal/importer/paste"
)

// logLayouts says where each tool puts a container's log. A capital word stands for a name.
var logLayouts = layoutsOf(
	// troubleshoot's support bundles
	`pods/logs/NAMESPACE/POD/CONTAINER(?P<previous>-previous)?\.log`,
	// OpenShift's must-gather
	`namespaces/NAMESPACE/pods/POD/CONTAINER/[^/]+/logs/(?:current|(?P<previous>previous))(?:\.insecure)?\.log`,
	// OpenShift's insights archives
	`config/pod/NAMESPACE/logs/POD/CONTAINER_(?:current|(?P<previous>previous))\.log`,
	`namespaces/NAMESPACE/pods/POD/containers/CONTAINER/logs(?P<previous>-previous)?/[^/]+\.log`,
	// Cilium's sysdump, in which the container's name runs on from the pod's
	`logs-POD-\d{8}-\d{6}(?P<previous>-prev)?\.log`,
	// sos reports, which name a file after its command
	`[^/]*(?:--namespace[_=]|_-n_)NAMESPACE_logs_(?P<previous>-p_|--previous_)?POD(?:_-c_CONTAINER)?`,
)

func layoutsOf(layouts ...string) []*regexp.Regexp {
	names := strings.NewReplacer("NAMESPACE", `(?P<namespace>[a-z0-9-]+)`, "POD", `(?P<pod>[a-z0-9.-]+)`, "CONTAINER", `(?P<container>[a-z0-9-]+?)`)
	var patterns []*regexp.Regexp
	for _, layout := range layouts {
		patterns = append(patterns, regexp.MustCompile(`(?:^|/)`+names.Replace(layout)+`(?:\.gz)?$`))
	}
	return patterns
}

// logNamed returns whose log is at a path, if it is a container's.
func logNamed(path string) (paste.LogName, bool) {
	if !strings.Contains(path, "log") {
		return paste.LogName{}, false
	}
	for _, layout := range logLayouts {
		match := layout.FindStringSubmatch(path)
		if match == nil {
			continue
		}
		part := func(name string) string {
			if i := layout.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		return paste.LogName{Namespace: part("namespace"), Pod: part("pod"), Container: part("container"), Previous: part("previous") != ""}, true
	}
	return paste.LogName{}, false
}

// logEndBytes is how much of a log is looked at.
const logEndBytes = 32 << 10

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p[max(0, len(p)-logEndBytes):]...)
	if len(*t) > 2*logEndBytes {
		*t = append((*t)[:0], (*t)[len(*t)-logEndBytes:]...)
	}
	return len(p), nil
}

func endOf(log io.Reader) (string, error) {
	var end tail
	_, err := io.Copy(&end, log)
	return string(end), err
}

// kubectl cluster-info dump puts the logs of a pod's containers in one file, each between two headings.
const (
	dumpedLogStart = "==== START logs"
	dumpedLogEnd   = "==== END logs"
)

var dumpHeading = regexp.MustCompile(`^==== START logs for container (\S+) of pod (\S+)/(\S+) ====`)

func (r *reader) readDumpedLogs(text *bufio.Reader) error {
	var name paste.LogName
	var end tail
	for {
		line, err := text.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		isLast := errors.Is(err, io.EOF)
		// A log that lacks its last line break has the heading on that line.
		own, _, ends := bytes.Cut(line, []byte(dumpedLogEnd))
		if bytes.HasPrefix(line, []byte(dumpedLogStart)) {
			if match := dumpHeading.FindStringSubmatch(string(line)); match != nil {
				name, end, own = paste.LogName{Container: match[1], Namespace: match[2], Pod: match[3]}, end[:0], nil
			}
		}
		_, _ = end.Write(own) // it cannot fail
		if ends || isLast {
			if err := r.paste.AddLog(name, string(end)); err != nil || isLast {
				return err
			}
			end = end[:0]
		}
	}
}

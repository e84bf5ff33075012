package diagnose

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// IDOf returns the ID of the finding of one code about one subject.
func IDOf(code string, subject Subject) string {
	ref := subject.Identity()
	return digest(subject.Cluster, ref.Kind, ref.Namespace, ref.Name, ref.UID, subject.Container, code)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

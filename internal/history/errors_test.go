package history

import "testing"

func TestAContainedPanicIsAnError(t *testing.T) {
	err := func() (err error) {
		defer contain(&err)
		panic("a bug")
	}()
	if err == nil || err.Error() != "a bug" {
		t.Errorf("got %v", err)
	}
}

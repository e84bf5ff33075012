package status

import "time"

// Receiver is how the sending of notifications to one receiver has gone since Podline started.
type Receiver struct {
	Name string `json:"name"` // slack, alertmanager or webhook; a second of its kind ends in -2

	// Delivered, Waiting and Dropped count messages. Failures counts attempts.
	Delivered int `json:"delivered"`
	Waiting   int `json:"waiting"`
	Dropped   int `json:"dropped"`
	Failures  int `json:"failures"`

	LastDelivery time.Time `json:"lastDelivery,omitzero"`

	// Problem is why the last attempt failed, if it did.
	Problem string `json:"problem,omitempty"`

	// Reason is the receiver's own. It may repeat a message about any namespace, so it is for administrators.
	Reason string `json:"-"`
}

package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// A claimTrouble is why a claim is not bound.
type claimTrouble struct {
	reason, why, more, fix string
	evidence               []timeline.Evidence
}

// A storedObject is a claim or a volume as it was at one time.
type storedObject struct {
	name string
	*observation.State
}

const noProvisioner = "kubernetes.io/no-provisioner"

// explainClaim joins a pending claim with the storage classes and volumes of that time.
func explainClaim(s scene, resource *timeline.Resource, at time.Time) claimTrouble {
	claim := storedObject{resource.Name, cmp.Or(resource.Versions().At(at), &observation.State{})}
	near := s.judge.beside(&resource.Object)
	unbound := "its claim " + claim.name + " is not bound"
	className := claim.Fields[observation.StorageClassField]
	trouble := claimTrouble{
		why:      unbound + when(className != "", " (its class is "+className+")"),
		fix:      "See what the claim waits for with " + describeCommand(resource.Ref) + ".",
		evidence: []timeline.Evidence{{At: resource.CreatedAt, Text: "Claim " + claim.name + " is pending."}},
	}

	reportedMissing := false
	events := withReason(resource.Events, "ProvisioningFailed", "FailedBinding", "ExternalProvisioning", "VolumeMismatch")
	if len(events) > 0 {
		trouble.more, trouble.evidence = reporting("Its event", last(events).Message), []timeline.Evidence{cite(last(events))}
		if named := messages.MissingClass(last(events).Message); named != "" {
			className, reportedMissing = named, true
		}
	}
	class := near.resource(observation.StorageClassKind, className)
	classExists := class != nil && class.Lifetime().Contains(at) && !reportedMissing
	if classExists && class.Field(observation.ProvisionerField) != noProvisioner && claim.Fields[observation.VolumeNameField] == "" {
		trouble.fix = sentence("Look at %s, the provisioner of StorageClass %s", class.Field(observation.ProvisionerField), className)
		return trouble
	}

	volumes := volumesFor(claim, className, near, at)
	classIsMissing := className != "" && !classExists && (reportedMissing || s.world.ShowsAll(observation.StorageClassKind, &resource.Object))
	switch {
	case len(volumes) > 0:
		if reason, why, fix := nearestVolume(claim, volumes); why != "" {
			trouble.reason, trouble.why, trouble.fix = reason, unbound+": "+why, fix
		}
	case classIsMissing:
		trouble.reason, trouble.why, trouble.more = "storage-class", unbound+": there is no StorageClass "+className, ""
		trouble.fix = "Create that class, or make the claim again with one that exists" + inBrackets(classNames(near)) + "."
	case resource.State != nil && s.world.ShowsAll(observation.VolumeKind, &resource.Object):
		trouble.reason = "storage-class"
		noneIsMade := either(className == "", "it has no storage class", "class "+className+" makes no volumes")
		trouble.why = unbound + ": " + noneIsMade + ", and no volume is there for it"
		trouble.fix = "Create a PersistentVolume for it, or make the claim again with a class that has a provisioner."
	}
	return trouble
}

func classNames(near *neighbourhood) []string {
	var names []string
	for _, class := range near.ofKind(observation.StorageClassKind) {
		if class.GoneAt.IsZero() {
			names = append(names, class.Name)
		}
	}
	return names
}

// volumesFor returns the volume that a claim names, or else those of its class.
func volumesFor(claim storedObject, className string, near *neighbourhood, at time.Time) []storedObject {
	var volumes []storedObject
	named := claim.Fields[observation.VolumeNameField]
	for _, volume := range near.ofKind(observation.VolumeKind) {
		state := volume.Versions().At(at)
		if state == nil || !volume.Lifetime().Contains(at) {
			continue
		}
		if volume.Name == named || (named == "" && state.Fields[observation.StorageClassField] == className) {
			volumes = append(volumes, storedObject{volume.Name, state})
		}
	}
	return volumes
}

// nearestVolume says what keeps the claim from the volume that suits it best.
func nearestVolume(claim storedObject, volumes []storedObject) (reason, why, fix string) {
	free := pick.Where(volumes, func(volume storedObject) bool { return !volume.isTakenFrom(claim) })
	var undecided []string
	for _, volume := range free {
		if mismatch, _ := volume.mismatch(claim); mismatch == "" {
			undecided = append(undecided, volume.name)
		}
	}
	if len(undecided) > 0 {
		return "", "volume " + list(undecided) + " is free, and does not bind",
			"Compare the claim's size, access modes and selector with the volume's. `kubectl get pvc -o yaml` shows them."
	}
	for _, volume := range volumes {
		if mismatch, _ := volume.mismatch(claim); mismatch == "" {
			holder := cmp.Or(volume.Fields[observation.ClaimNameField], "another claim")
			if volume.Fields[observation.PhaseField] == "Released" {
				return "volume-taken", "volume " + volume.name + " is still reserved for the deleted claim " + holder,
					"Create another volume. To hand this one over with its data, remove its `spec.claimRef`."
			}
			return "volume-taken", "volume " + volume.name + " belongs to " + holder, "Create another volume for it: each volume serves one claim."
		}
	}
	nearest := slices.Concat(free, volumes)[0]
	reason, why = nearest.mismatch(claim)
	return reason, why, "Create a volume that has what the claim asks for, or make the claim again so that it fits " + nearest.name + "."
}

func (volume storedObject) isTakenFrom(claim storedObject) bool {
	holder, phase := volume.Fields[observation.ClaimNameField], volume.Fields[observation.PhaseField]
	return (holder != "" && holder != claim.name) || phase == "Released" || phase == "Bound"
}

// mismatch returns what the claim is known to ask for that the volume lacks.
func (volume storedObject) mismatch(claim storedObject) (reason, why string) {
	size, wanted := quantity(volume.Fields[observation.CapacityField]), quantity(claim.Fields[observation.RequestedSizeField])
	if !size.IsZero() && size.Cmp(wanted) < 0 {
		return "capacity", fmt.Sprintf("it asks for %s, and volume %s has %s", &wanted, volume.name, &size)
	}
	modes := volume.Fields[observation.AccessModesField]
	for mode := range strings.SplitSeq(claim.Fields[observation.AccessModesField], ",") {
		if mode != "" && modes != "" && !slices.Contains(strings.Split(modes, ","), mode) {
			return "access-mode", fmt.Sprintf("it asks for %s, and volume %s offers %s", mode, volume.name, modes)
		}
	}
	selector, err := labels.Parse(claim.Fields[observation.VolumeSelectorField])
	if err == nil && !selector.Matches(labels.Set(volume.Labels)) {
		return "selector", fmt.Sprintf("it selects %s, which volume %s does not have", selector, volume.name)
	}
	return "", ""
}

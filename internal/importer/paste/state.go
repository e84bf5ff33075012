package paste

import (
	"regexp"
	"strings"

	"podline/internal/observation"
)

// This file reads claims, volumes, storage classes and quotas, from rows and descriptions.

// stateOf leaves out the fields that were not shown.
func stateOf(labels string, fields map[string]string) *observation.State {
	state := &observation.State{Labels: labelsIn(labels)}
	for path, value := range fields {
		if value = known(value); value == "" {
			continue
		}
		if state.Fields == nil {
			state.Fields = map[string]string{}
		}
		state.Fields[path] = value
	}
	return state
}

var accessModes = strings.NewReplacer(
	"RWOP", "ReadWriteOncePod", "RWO", "ReadWriteOnce", "ROX", "ReadOnlyMany", "RWX", "ReadWriteMany",
)

// claimState has no size or access modes: kubectl shows the volume's in their place, and none before there is one.
func claimState(labels, phase, class, volume string) *observation.State {
	return stateOf(labels, map[string]string{
		observation.PhaseField:        phase,
		observation.StorageClassField: class,
		observation.VolumeNameField:   volume,
	})
}

func volumeState(labels, phase, class, capacity, modes, claim string) *observation.State {
	namespace, name, _ := strings.Cut(claim, "/")
	return stateOf(labels, map[string]string{
		observation.PhaseField:          phase,
		observation.StorageClassField:   class,
		observation.CapacityField:       capacity,
		observation.AccessModesField:    accessModes.Replace(modes),
		observation.ClaimNamespaceField: namespace,
		observation.ClaimNameField:      name,
	})
}

func classState(labels, provisioner, bindingMode string, isDefault bool) *observation.State {
	fields := map[string]string{observation.ProvisionerField: provisioner, observation.BindingModeField: bindingMode}
	if isDefault {
		fields[observation.DefaultClassField] = "true"
	}
	return stateOf(labels, fields)
}

// quotaState reads the uses that a pattern finds: each a resource, how much is used and how much may be.
func quotaState(uses *regexp.Regexp, text string) *observation.State {
	fields := map[string]string{}
	for _, use := range uses.FindAllStringSubmatch(text, -1) {
		fields[observation.UsedPrefix+use[1]] = use[2]
		fields[observation.HardPrefix+use[1]] = use[3]
	}
	return stateOf("", fields)
}

var (
	listedUse    = regexp.MustCompile(`(\S+): +([\w.]+)/([\w.]+)`)
	describedUse = regexp.MustCompile(`(?m)^ *([a-z][\w./-]*) +(\d[\w.]*) +(\d[\w.]*)$`)
	quotaHeader  = regexp.MustCompile(`^ *Resource +Used +Hard$`)
)

func stateRow(kind string, r row) *sighting {
	labels := r["LABELS"]
	state := stateOf(labels, nil)
	switch kind {
	case observation.ClaimKind:
		class, volume := r["STORAGECLASS"], r["VOLUME"]
		if r["CAPACITY"] == "" && volume != "" { // the cell was empty, and this is the next that is not
			class, volume = volume, ""
		}
		state = claimState(labels, r["STATUS"], class, volume)
	case observation.VolumeKind:
		state = volumeState(labels, r["STATUS"], r["STORAGECLASS"], r["CAPACITY"], r["ACCESSMODES"], r["CLAIM"])
	case observation.StorageClassKind:
		state = classState(labels, r["PROVISIONER"], r["VOLUMEBINDINGMODE"], strings.HasSuffix(r["NAME"], "(default)"))
	case observation.QuotaKind:
		state = quotaState(listedUse, r["REQUEST"]+" "+r["LIMIT"])
	}
	return &sighting{state: state}
}

func (d *description) state(kind string) *observation.State {
	labels, word := d.fields.text("Labels"), d.fields.word
	switch kind {
	case observation.ClaimKind:
		state := claimState(labels, word("Status"), word("StorageClass"), word("Volume"))
		state.Conditions = d.conditionList()
		return state
	case observation.VolumeKind:
		return volumeState(labels, word("Status"), word("StorageClass"), word("Capacity"), word("Access Modes"), word("Claim"))
	case observation.StorageClassKind:
		return classState(labels, word("Provisioner"), word("VolumeBindingMode"), word("IsDefaultClass") == "Yes")
	case observation.QuotaKind:
		return quotaState(describedUse, strings.Join(d.fields.lines(quotaKey), "\n"))
	}
	return stateOf(labels, nil)
}

// quotaKey stands for the table in a quota's description, which has no key of its own.
const quotaKey = "Resource Used Hard"

// addQuotaLine reports whether the line is part of that table.
func (d *description) addQuotaLine(line string) bool {
	switch {
	case d.within(quotaKey) && (isRule(line) || describedUse.MatchString(line)):
		d.open.lines = append(d.open.lines, line)
	case strings.HasSuffix(line, "Hard") && quotaHeader.MatchString(line):
		d.open = &field{key: quotaKey}
		d.fields[quotaKey] = d.open
	default:
		return false
	}
	return true
}

package project

func (p *Project) isolateVolumes() {
	for _, key := range sortedKeys(p.Volumes) {
		volume := p.Volumes[key]
		hasDevice := volume.DriverOpts["device"] != "" && volume.DriverOpts["type"] != "tmpfs"
		if bool(volume.External) || hasDevice || volume.Driver != "" && volume.Driver != "local" {
			p.refuse("volume %s holds data from outside the run", key)
			continue
		}
		volume.Name = p.ownName("volume", key, volume.Name)
		p.Volumes[key] = volume
	}
}

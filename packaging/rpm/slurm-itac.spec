# `make rpm` fills in the version, and builds from the tree in which it runs.

# Slurm loads only plugins that were built for its own release.
%global slurm_release %(printf '#include <slurm/slurm_version.h>\\nSLURM_VERSION_NUMBER\\n' | cc -E -P - 2>/dev/null | tail -n 1 | { read -r n; printf '%%d%%02d' $((n >> 16)) $(((n >> 8) & 255)); })
%global slurm_soname %(objdump -p "$(cc -print-file-name=libslurm.so)" 2>/dev/null | awk '$1 == "SONAME" { n = $2 } END { print n ? n : "libslurm.so" }')
%global tree %{_libdir}/itac
%{!?_unitdir:%global _unitdir /usr/lib/systemd/system}

# These libraries are preloaded, or linked by path.
%global __provides_exclude_from ^%{tree}/.*$
%global __requires_exclude ^libVT.*$
# Users link the static libraries with any compiler, and debug through them.
%global _lto_cflags %{nil}
%global __brp_strip_static_archive %{nil}

Name:           slurm-itac
Version:        @VERSION@
Release:        1%{?dist}
Summary:        MPI tracer and job profiler for Slurm clusters
License:        BSD-3-Clause
Group:          Development/Tools
Packager:       The slurm-itac project
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cmake >= 3.18
BuildRequires:  gcc
BuildRequires:  make
@BUILD_REQUIRES@

%description
Traces MPI programs without a rebuild, and leaves a report that says where the
time went, on which line and why, even after a crash, a hang or the time limit.
This package has the collector and the tools. It is independent of Intel.

%package plugin
Summary:        The --itac-trace option for srun, sbatch and salloc
Group:          Development/Tools
Release:        %{release}.sl%{slurm_release}
Requires:       %{name}%{?_isa} = %{version}-1%{?dist}
Requires:       %{slurm_soname}()(64bit)

%description plugin
The Slurm plugin of slurm-itac, for one release of Slurm. Installing it does
not switch it on: include %{_datadir}/itac/itac.conf in the plugin stack.

%package devel
Summary:        Headers and static libraries of slurm-itac
Group:          Development/Tools
Release:        1%{?dist}
Requires:       %{name}%{?_isa} = %{version}-1%{?dist}

%description devel
For programs that mark their own regions, and for those that link statically.

%package intel-module
Summary:        Provides slurm-itac as the environment module intel-itac
Group:          Development/Tools
Release:        1%{?dist}
BuildArch:      noarch
Requires:       %{name} = %{version}-1%{?dist}

%description intel-module
Lets job scripts that load the module intel-itac run unchanged.

%prep
%setup -q

%build
%{?set_build_flags}
packaging/distribution configure %{_libdir} %{_datadir}/modulefiles %{_unitdir} %{?cmake_flags}
cmake --build build-package %{?_smp_mflags}

%install
packaging/distribution install %{_libdir} %{buildroot}
gzip -9n %{buildroot}%{_mandir}/man*/*

%check
%{buildroot}%{_bindir}/itac config check %{buildroot}/etc/itac/itac.yaml

%files
%license LICENSE
%doc README.md CHANGELOG.md docs/*.md
%dir /etc/itac
%config(noreplace) /etc/itac/itac.yaml
%{_bindir}/*
%dir %{tree}
%dir %{tree}/lib
%{tree}/bin
%{tree}/env
%{tree}/intel64
%{tree}/libexec
%{tree}/slib
%dir %{_datadir}/itac
%{_datadir}/itac/*.yaml
%{_datadir}/bash-completion/completions/itac
%{_datadir}/modulefiles/itac
%{_mandir}/man*/*
%{_unitdir}/itac-publish.*

%files plugin
%doc docs/administration.md
%{tree}/lib/slurm
%{_libdir}/slurm/itac.so
%{_datadir}/itac/itac.conf

%files devel
%doc README.md
%{tree}/include
%{tree}/lib/lib*

%files intel-module
%doc README.md
%{_datadir}/modulefiles/intel-itac

%changelog
* @DATE@ The slurm-itac project - @VERSION@-1
- See CHANGELOG.md.

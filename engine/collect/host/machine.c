#include "collect/host/machine.h"

#include "base/clock.h"
#include "base/small_files.h"
#include "perf/cpu_list.h"
#include "store/facts.h"
#include "store/geometry.h"

#include <hwloc.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static uint64_t index_of_ancestor(hwloc_topology_t topology, hwloc_obj_type_t type,
                                  hwloc_obj_t cpu) {
    hwloc_obj_t ancestor = hwloc_get_ancestor_obj_by_type(topology, type, cpu);
    return ancestor ? ancestor->logical_index : NO_NUMBER;
}

static void add_cpus(hwloc_topology_t topology, struct catalog *catalog) {
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));) {
        int node = hwloc_bitmap_first(cpu->nodeset);
        catalog_add_cpu(catalog, &(struct cpu_row){
                                     .cpuid = cpu->os_index,
                                     .core = index_of_ancestor(topology, HWLOC_OBJ_CORE, cpu),
                                     .socket = index_of_ancestor(topology, HWLOC_OBJ_PACKAGE, cpu),
                                     .node = node < 0 ? NO_NUMBER : (uint64_t)node,
                                 });
    }
}

// The first CPU's: on a hybrid part, a performance core's.
static void add_caches(hwloc_topology_t topology, struct catalog *catalog) {
    for (hwloc_obj_t object = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); object;
         object = object->parent) {
        if (!hwloc_obj_type_is_dcache(object->type))
            continue;
        const struct hwloc_cache_attr_s *cache = &object->attr->cache;
        bool has_geometry = cache->associativity > 0 && cache->linesize && cache->size;
        uint64_t ways = has_geometry ? (uint64_t)cache->associativity : NO_NUMBER;
        catalog_add_cache(
            catalog, &(struct cache_row){
                         .level = cache->depth,
                         .size = cache->size ? cache->size : NO_NUMBER,
                         .line_size = cache->linesize ? cache->linesize : NO_NUMBER,
                         .ways = ways,
                         .sets = has_geometry ? cache->size / cache->linesize / ways : NO_NUMBER,
                     });
    }
}

static void add_topology(struct catalog *catalog) {
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return;
    // The x86 back end visits every CPU, and sysfs says the same.
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(topology) == 0) {
        add_cpus(topology, catalog);
        add_caches(topology, catalog);
    }
    hwloc_topology_destroy(topology);
}

bool machine_is_virtual(void) {
    AUTO_FREE char *flags = procfs_field("/proc/cpuinfo", "flags");
    if (flags)
        return strstr(flags, " hypervisor");
    char product[128]; // Arm has no such flag
    procfs_read(product, sizeof product, "/sys/class/dmi/id/product_name");
    return strstr(product, "Virtual") || strstr(product, "KVM") ||
           strstr(product, "Compute Engine") ||
           access("/sys/bus/virtio/devices/virtio0", F_OK) == 0;
}

void machine_describe(struct catalog *catalog) {
    add_topology(catalog);
    struct utsname system;
    if (uname(&system) == 0) {
        fact_set_text(catalog, FACT_HOST, system.nodename);
        fact_set_text(catalog, FACT_KERNEL, system.release);
        fact_set_text(catalog, FACT_ARCHITECTURE, system.machine);
    }
    AUTO_FREE char *processor = procfs_field("/proc/cpuinfo", "model name");
    if (processor)
        fact_set_text(catalog, FACT_PROCESSOR, processor);
    char choices[64], setting[16];
    if (procfs_read(choices, sizeof choices, "/sys/kernel/mm/transparent_hugepage/enabled") &&
        sscanf(strchrnul(choices, '['), "[%15[a-z]", setting) == 1)
        fact_set_text(catalog, FACT_HUGE_PAGES, setting);
    fact_set_number(catalog, FACT_PAGE_SIZE, (uint64_t)getpagesize());
    fact_set_number(catalog, FACT_VIRTUAL_MACHINE, machine_is_virtual());
}

void machine_online_cpus(number_list *cpus) {
    char list[4096];
    cpu_set_t online;
    procfs_read(list, sizeof list, "/sys/devices/system/cpu/online");
    list[strcspn(list, "\n")] = '\0';
    if (!*list || !cpu_list_parse(list, &online))
        sched_getaffinity(0, sizeof online, &online);
    for (uint64_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &online))
            ARRAY_PUSH(cpus, cpu);
}

uint64_t machine_idle_time(void) {
    char line[64]; // seconds since the boot, and idle
    const char *idle = procfs_read(line, sizeof line, "/proc/uptime") ? strchr(line, ' ') : NULL;
    return idle ? (uint64_t)(strtod(idle, NULL) * SECOND) : 0;
}

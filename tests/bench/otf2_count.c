/* Prints how many regions are entered in an OTF2 trace: otf2_count ANCHOR */
#include <otf2/otf2.h>
#include <stdio.h>

enum { MOST_LOCATIONS = 1024 };

static OTF2_LocationRef locations[MOST_LOCATIONS];
static int location_count;
static long entered;

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef self, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef group)
{
    (void)data, (void)name, (void)type, (void)events, (void)group;
    if (location_count == MOST_LOCATIONS)
        return OTF2_CALLBACK_INTERRUPT;
    locations[location_count++] = self;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_enter(OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position,
                                  void *data, OTF2_AttributeList *attributes, OTF2_RegionRef region)
{
    (void)location, (void)time, (void)position, (void)data, (void)attributes, (void)region;
    entered++;
    return OTF2_CALLBACK_SUCCESS;
}

int main(int argc, char **argv)
{
    OTF2_Reader *reader = argc == 2 ? OTF2_Reader_Open(argv[1]) : NULL;
    if (!reader)
        return 1;
    uint64_t read;
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *on_definition = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on_definition, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, on_definition, NULL);
    OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &read);

    OTF2_EvtReaderCallbacks *on_event = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(on_event, on_enter);
    OTF2_Reader_OpenEvtFiles(reader);
    for (int i = 0; i < location_count; i++) {
        OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, locations[i]);
        OTF2_Reader_RegisterEvtCallbacks(reader, events, on_event, NULL);
        OTF2_Reader_ReadAllLocalEvents(reader, events, &read);
    }
    printf("%ld\n", entered);
    return 0;
}

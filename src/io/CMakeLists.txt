target_sources(tilealg_objects PRIVATE disk.c header_buffer.c input.c)
target_sources(tilealg_objects PRIVATE url.c)
if(TILEALG_NETWORK)
  target_sources(tilealg_objects PRIVATE net/attempt.c net/aws.c net/client.c net/document.c net/listing.c net/loop.c
                 net/outcome.c net/planetary.c net/remote.c net/route.c net/settings.c net/words.c)
else()
  target_sources(tilealg_objects PRIVATE net/absent.c)
endif()

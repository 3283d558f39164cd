#include "Common/IO/Itk.h"

#include <gdcmTrace.h>
#include <itkBMPImageIO.h>
#include <itkBioRadImageIO.h>
#include <itkBruker2dseqImageIO.h>
#include <itkGDCMImageIO.h>
#include <itkGE4ImageIO.h>
#include <itkGE5ImageIO.h>
#include <itkGiplImageIO.h>
#include <itkHDF5ImageIO.h>
#include <itkJPEG2000ImageIO.h>
#include <itkJPEGImageIO.h>
#include <itkLSMImageIO.h>
#include <itkMINCImageIO.h>
#include <itkMRCImageIO.h>
#include <itkPNGImageIO.h>
#include <itkStimulateImageIO.h>
#include <itkTIFFImageIO.h>
#include <itkVTKImageIO.h>

namespace warpix {

void warpixAddDicom(ImageIOs& ios) {
  gdcm::Trace::WarningOff();  // it warns about every file that ITK writes
  ios.emplace_back(itk::GDCMImageIO::New());
}

// The first that accepts a file reads it. LSM is a kind of TIFF, and the last ones look at little of a file.
void warpixAddFormats(ImageIOs& ios) {
  ios.emplace_back(itk::BMPImageIO::New());
  ios.emplace_back(itk::JPEGImageIO::New());
  ios.emplace_back(itk::PNGImageIO::New());
  ios.emplace_back(itk::LSMImageIO::New());
  ios.emplace_back(itk::TIFFImageIO::New());
  ios.emplace_back(itk::VTKImageIO::New());
  ios.emplace_back(itk::GiplImageIO::New());
  ios.emplace_back(itk::MINCImageIO::New());
  ios.emplace_back(itk::HDF5ImageIO::New());
  ios.emplace_back(itk::MRCImageIO::New());
  ios.emplace_back(itk::JPEG2000ImageIO::New());
  warpixAddDicom(ios);
  ios.emplace_back(itk::Bruker2dseqImageIO::New());
  ios.emplace_back(itk::StimulateImageIO::New());
  ios.emplace_back(itk::BioRadImageIO::New());
  ios.emplace_back(itk::GE4ImageIO::New());
  ios.emplace_back(itk::GE5ImageIO::New());
}

}  // namespace warpix
